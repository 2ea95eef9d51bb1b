# Listens on the CPU. docs/service.md says how to use it.
FROM debian:bookworm-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libportaudio2 python3-venv tzdata \
    && rm -r /var/lib/apt/lists
COPY . /source
RUN python3 -m venv /opt/mclnn \
    && /opt/mclnn/bin/pip install --no-cache-dir '/source[metrics,mqtt,notify,web]' \
    && rm -r /source
RUN useradd --uid 1000 --groups audio --home-dir /data mclnn && install -d -m 700 -o mclnn /data

ENV PATH=/opt/mclnn/bin:$PATH XDG_DATA_HOME=/data
USER mclnn
WORKDIR /data
VOLUME /data
ENTRYPOINT ["mclnn-listen"]
CMD ["--config", "/etc/mclnn/config.toml", "--json"]
