# A hub on a NAS or a home server. Put your values in a file named .env beside this one.
name: agentx

services:
  hub:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    image: agentx
    pull_policy: never
    restart: unless-stopped
    # For a folder of the NAS instead of a volume, set AGENTX_DATA to it and these to its owner.
    user: ${PUID:-10001}:${PGID:-10001}
    volumes:
      - ${AGENTX_DATA:-data}:/data
    ports:
      - 4202:4202 # The Hub, for browsers
      - 4203:4203 # Where machines connect
    # One with no value is passed on from .env, if it is set there.
    environment:
      AGENTX_ALLOWED_HOSTS:
      AGENTX_BASE_PATH:
      AGENTX_MACHINES:
      AGENTX_OWNERS:
      AGENTX_PROXY_SECRET:
      AGENTX_TIMEZONE:
      AGENTX_TLS_CERT:
      AGENTX_TLS_KEY:
      AGENTX_TOKEN:
      AGENTX_VIEWER_PASSWORD:
      AGENTX_VIEWER_SHARE:
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true

volumes:
  data:
