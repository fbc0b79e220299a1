description: A network of its own, with a web application and a worker in it.

variables:
  cidr_block:
    title: Address range
    description: The network's addresses.
    default: 10.1.0.0/16
  port:
    title: Port
    description: The TCP port that the web application listens on.
    type: number
    default: 8080
    min: 1
    max: 65535

resources:
  - name: ${name}
    template: vpc
    variables:
      name: ${name}
      cidr_block: ${var.cidr_block}

  # The rules of this template take the VPC's id and addresses from the parent.
  - name: ${name}-web
    template: application
    parents: ["${name}"]
    variables:
      name: ${name}-web
      port: ${var.port}

  - name: ${name}-worker
    template: application
    parents: ["${name}"]
    variables:
      name: ${name}-worker
