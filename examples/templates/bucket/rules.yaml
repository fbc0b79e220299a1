# force_destroy is not exposed, so no destroy deletes a bucket's contents.
expose: [name, versioning, kms_key_arn, environment, region]

versioning: {title: Keep earlier versions}
kms_key_arn: {title: KMS key, pattern: "arn:aws[a-z-]*:kms:.+"}

# A new name, environment or region would replace the bucket.
name: {title: Name, derive: "{name}", frozen: true, pattern: "[a-z][a-z0-9-]{0,22}[a-z0-9]"}
environment: {title: Environment, group: Where it runs, frozen: true}
region: {title: AWS region, group: Where it runs, frozen: true}
