expose: [name, port, environment, region]

port: {title: Port, min: 1, max: 65535}

# A new name, environment or region would replace the bucket.
name: {title: Name, frozen: true, pattern: "[a-z][a-z0-9-]{0,22}[a-z0-9]"}
environment: {title: Environment, group: Where it runs, frozen: true}
region: {title: AWS region, group: Where it runs, frozen: true}

# These are not exposed, so they always come from the VPC above.
vpc_id:
  reference: {template: vpc, output: vpc_id}
vpc_cidr_block:
  reference: {template: vpc, output: cidr_block}
