expose: [name, cidr_block, zones, environment, region]

name: {title: Name, pattern: "[a-z][a-z0-9-]{0,22}[a-z0-9]"}
zones: {title: Availability zones, pattern: "[a-h]"}
environment: {title: Environment, group: Where it runs}

# Changing these would replace the network under everything in it.
cidr_block: {title: Address range, frozen: true}
region: {title: AWS region, group: Where it runs, frozen: true}
