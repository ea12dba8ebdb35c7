# Read by tidemark.service. See tidemark(1). After a change: systemctl reload tidemark

# Directories that the user `tidemark` can read, or s3://bucket/prefix.
# AWS_* variables go in /etc/tidemark/environment.
roots: [/srv/lake]

# Listening beyond loopback needs tokens.
listen: 127.0.0.1:8080
# token_file: /etc/tidemark/tokens
