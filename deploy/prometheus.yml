global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: streamer
    static_configs:
      - targets: ["127.0.0.1:8000"] # `streamer ingest --port 8000`; add the port of `streamer learn`
    # For a job that runs with STREAMER_TOKEN:
    # authorization:
    #   credentials_file: /etc/prometheus/streamer-token
