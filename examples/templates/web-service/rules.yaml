expose: [name, image, replicas, port, health_path, host, settings, secrets]

# A new name would replace the namespace and everything in it.
name: {title: Name, frozen: true, pattern: "[a-z]([a-z0-9-]{0,38}[a-z0-9])?"}
image: {title: Image}
replicas: {title: Copies, min: 0, max: 50}

port: {title: Port, group: Traffic, min: 1, max: 65535}
health_path: {title: Health check, group: Traffic, pattern: "/.*"}
host: {title: Public host name, group: Traffic}

settings: {title: Settings, group: Environment variables}
secrets: {title: Secrets, group: Environment variables}
