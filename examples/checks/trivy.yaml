# Stops a module with a security flaw of high or critical severity, such as SSH that is open to the world.
checks:
  - name: trivy
    tools: [trivy=0.70.0]
    command:
      - trivy
      - config
      - --format=sarif
      - --quiet
      - --severity=HIGH,CRITICAL
      - --exit-code=1
      - --misconfig-scanners=terraform
      # Otherwise a module's own trivy.yaml or .trivyignore could turn rules off.
      - --config=/dev/null
      - --ignorefile=/dev/null
      # With these it uses the rules that are built into it, and no network.
      - --skip-check-update
      - --skip-version-check
      - --disable-telemetry
      - .
    enforce: true
    # It judges the source, which must not keep a bad module from being destroyed.
    on_destroy: false
