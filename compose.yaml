# List your sources in config.toml, and run: docker compose up --detach
services:
  mclnn:
    build: .
    command: --config /etc/mclnn/config.toml --json --web 0.0.0.0:8080
    restart: unless-stopped
    init: true
    hostname: mclnn # MQTT topics hold it, so it must not change with the container
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - ./config.toml:/etc/mclnn/config.toml:ro
      - data:/data
    # For a microphone. `getent group audio` gives the group's number.
    # devices: [/dev/snd]
    # group_add: ["29"]

volumes:
  data:
