# Shows the plan on each pull request, and asks for the change when it is merged. A person approves it.
name: Infrastructure
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
  id-token: write
  pull-requests: write
env:
  GROUNDPLAN_URL: ${{ vars.GROUNDPLAN_URL }}
jobs:
  groundplan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Install
        env:
          SOURCE: ${{ vars.GROUNDPLAN_SOURCE }} # git+https://... of your copy of Groundplan
        run: pipx install "$SOURCE"
      - name: Sign in
        run: |
          token=$(groundplan ci token deployer)
          echo "::add-mask::$token"
          echo "GROUNDPLAN_TOKEN=$token" >> "$GITHUB_ENV"
      - name: Plan
        if: github.event_name == 'pull_request'
        run: |
          version="pr-$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT"
          # A trial gets the default version's rules, serves dry runs only, and goes away by itself.
          groundplan template import shop "$version" ./module --trial
          groundplan dry-run shop/main --version "$version" --markdown > plan.md
          groundplan apply -f resources.yaml --dry-run --markdown >> plan.md
      - name: Comment
        if: github.event_name == 'pull_request' && !cancelled()
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: gh pr comment "$NUMBER" --body-file plan.md
      - name: Apply
        if: github.event_name == 'push'
        run: |
          version="1.$GITHUB_RUN_NUMBER.$GITHUB_RUN_ATTEMPT"
          groundplan template import shop "$version" ./module
          # resources.yaml names no version for shop/main, so it keeps this one.
          groundplan edit shop/main --version "$version"
          # 3 means that the forecast waits for approval.
          groundplan apply -f resources.yaml --forecast || test $? = 3
