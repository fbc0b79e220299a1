# Set GROUNDPLAN_URL and GROUNDPLAN_SOURCE (git+https://... of your copy of Groundplan) in the project.
.groundplan:
  image: python:3.13
  id_tokens:
    GROUNDPLAN_ID_TOKEN:
      aud: $GROUNDPLAN_URL
  before_script:
    - pip install "$GROUNDPLAN_SOURCE"
    - GROUNDPLAN_TOKEN=$(groundplan ci token deployer)
    - export GROUNDPLAN_TOKEN

plan:
  extends: .groundplan
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - groundplan apply -f resources.yaml --dry-run --markdown > plan.md
  artifacts:
    expose_as: plan
    paths: [plan.md]

apply:
  extends: .groundplan
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    # 3 means that the forecast waits for approval.
    - groundplan apply -f resources.yaml --forecast || test $? = 3
