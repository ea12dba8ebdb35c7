# prometheus --config.file=prometheus.yml --web.listen-address=127.0.0.1:9090
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: tidemark
    static_configs:
      - targets: ["127.0.0.1:8080"]
    # Where the server has tokens, a file with one that has the scope `metadata`:
    # authorization: {credentials_file: token}
