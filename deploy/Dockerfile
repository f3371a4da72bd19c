# The hub alone. From the checkout's root:  docker build -f deploy/Dockerfile -t agentx .

# Any glibc image with Python 3.11 or newer and its venv module.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
COPY . /src
RUN python3 -m venv /opt/agentx \
    && /opt/agentx/bin/pip install --no-cache-dir --constraint /src/constraints.txt /src \
    && /opt/agentx/bin/pip uninstall --yes pip setuptools

FROM ${BASE}
COPY --from=build /opt/agentx /opt/agentx
# Any uid can make its home here, and the hub makes that home private.
RUN install -d -m 1777 /data
ENV PATH=/opt/agentx/bin:$PATH \
    AGENTX_HOME=/data/hub \
    AGENTX_HOST=0.0.0.0 \
    AGENTX_NAME=hub
USER 10001:10001
VOLUME /data
EXPOSE 4202 4203
# Asks the hub at the address that it really serves, so another port or TLS needs no change here.
HEALTHCHECK --interval=30s --timeout=20s --start-period=30s CMD ["agentx", "daemon", "status"]
CMD ["agentx", "hub", "--no-node", "--no-open"]
