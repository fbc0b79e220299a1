# Stops a module with an unused declaration, a missing version constraint or another of tflint's recommended
# findings. It uses the rules that are built into tflint, and no network.
checks:
  - name: tflint
    tools: [tflint=0.62.1]
    command:
      - tflint
      - --format=sarif
      # Otherwise a module's own .tflint.hcl could turn rules off, or name plugins that are not installed.
      - --config=/dev/null
    enforce: true
    # It judges the source, which must not keep a bad module from being destroyed.
    on_destroy: false
