# What the platform's admin has set up. The teams' own resources are in teams.py.
settings:
  approval: {allow_self: false}

templates:
  - name: team
    abstract: true
    description: A team, with its owners and its cost centre.
  - name: environment
    abstract: true
    parents: [team]
    names: per_parent
    description: One stage of a team's systems.
  - name: network
    parents: [environment]
    names: per_parent
    description: A VPC with a subnet in two zones, and NAT gateways.
    labels: [aws, networking]
    versions:
      - version: 1.0.0
        source: {folder: modules/network}
        variables:
          name: &name {title: Name, derive: "{name}"}
          cidr_block: {title: Address range, frozen: true}
          nat_gateways: {title: NAT gateways, min: 1, max: 2}
  - name: bucket
    parents: [environment]
    names: per_parent
    description: An S3 bucket, with a policy for its readers and a secret for uploads.
    labels: [aws, storage]
    versions:
      - version: 1.0.0
        source: {folder: modules/bucket}
        variables:
          name: *name
          reader_actions: {title: Readers' actions}
  - name: database
    parents: [environment]
    names: per_parent
    description: A relational database with daily backups.
    labels: [storage]
    versions:
      - version: 1.0.0
        source: {folder: modules/database}
        variables:
          name: *name
          engine: {title: Engine, options: [postgres, mysql]}
          storage_gb: {title: Storage in GB, group: Capacity, min: 20, max: 2000}
          backup_days: {title: Days of backups, group: Capacity, min: 1, max: 35}
  - name: queue
    parents: [environment]
    names: per_parent
    description: A message queue, with another for dead letters.
    labels: [messaging]
    versions:
      - version: 1.0.0
        source: {folder: modules/queue}
        variables:
          name: *name
          retention_days: {title: Days of retention, min: 1, max: 14}
  - name: cache
    parents: [environment]
    names: per_parent
    description: An in-memory cache.
    labels: [storage]
    versions:
      - version: 1.0.0
        source: {folder: modules/cache}
        variables:
          name: *name
          nodes: {title: Nodes, min: 1, max: 6}
  - name: service
    parents: [environment]
    names: per_parent
    description: A container that serves requests or works through a queue.
    labels: [compute]
    versions:
      - version: 1.0.0
        source: {folder: modules/service}
        variables:
          name: *name
          image_tag: {title: Release}
          replicas: {title: Replicas, min: 1}
          log_level: {title: Log level, options: [debug, info, warning]}
      # It runs two replicas unless told otherwise.
      - version: 1.1.0
        source: {folder: modules/service}
        variables:
          name: *name
          image_tag: {title: Release}
          replicas: {title: Replicas, min: 1, default: 2}
          log_level: {title: Log level, options: [debug, info, warning]}

blueprints:
  - {name: web-product, version: 1.0.0, definition_file: web-product.yaml}
