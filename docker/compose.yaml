# The demo, on http://127.0.0.1:8080: docker compose -f docker/compose.yaml up --build
name: tidemark
services:
  demo:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    image: tidemark
    command: [demo]
    environment:
      TIDEMARK_NO_AUTH: "true" # the port below is published to this machine alone
    ports: ["127.0.0.1:8080:8080"]
    read_only: true
    tmpfs: ["/tmp:mode=1777"] # the demo replays its lake here
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
