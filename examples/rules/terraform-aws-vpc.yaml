# For terraform-aws-modules/vpc/aws, which has over 200 variables. See docs/publishing.md.
expose: [cidr, azs, private_subnets, public_subnets, enable_nat_gateway]

name: {derive: "{environment}-{name}", unique: true}
single_nat_gateway: {default: true}

cidr: {title: Address range, description: A /16 in 10.0.0.0/8., pattern: '10\.\d+\.0\.0/16', frozen: true}
azs:
  title: Availability zones
  description: At least one of the resource's region, such as us-east-1a.
  required: true
  pattern: '[a-z]{2}-[a-z]+-\d[a-f]'
private_subnets: {title: Private subnets, group: Subnets, description: Such as 10.0.1.0/24., pattern: '10(\.\d+){3}/2[0-8]'}
public_subnets: {title: Public subnets, group: Subnets, description: Such as 10.0.101.0/24., pattern: '10(\.\d+){3}/2[0-8]'}
enable_nat_gateway: {title: Let private subnets reach the internet, group: Subnets}
