roots: [s3://example-bucket/lake]
token_file: /etc/tidemark/tokens/tokens
log: {format: json}
s3:
  container_credentials: true # for EKS Pod Identity; a web identity or the AWS_* keys come first
limits: # together well under the container's limit
  total_memory: 512 MiB
  request_memory: 256 MiB
  cache_memory: 128 MiB
