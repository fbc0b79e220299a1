expose: [name, expiry_attribute, deletion_protection, partition_key, sort_key, environment, region]

expiry_attribute: {title: Expiry attribute}
deletion_protection: {title: Refuse to delete it}

# A new name, key, environment or region would replace the table.
name: {title: Name, derive: "{name}", frozen: true, pattern: "[a-z][a-z0-9-]{0,22}[a-z0-9]"}
partition_key: {title: Partition key, group: Keys, frozen: true}
sort_key: {title: Sort key, group: Keys, frozen: true}
environment: {title: Environment, group: Where it runs, frozen: true}
region: {title: AWS region, group: Where it runs, frozen: true}
