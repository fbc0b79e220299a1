description: An environment of its own, with a database and an API that uses it.

variables:
  storage_gb: {title: Storage in GB, description: The size of the database's disk., type: number, default: 20, min: 20}

resources:
  - name: ${name}
    template: environment
    dependency_configs:
      - {name: environment, value: "${name}", inherited_by_children: true}
  - name: ${name}-db
    template: database
    parents: ["${name}"]
    variables: {storage_gb: "${var.storage_gb}"}
  - name: ${name}-api
    template: service
    parents: ["${name}"]
    references:
      database: {resource: "${name}-db", output: endpoint}
