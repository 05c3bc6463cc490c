# In the unpacked tarball: docker build -t firth:0.1.0 -f deploy/Dockerfile .
# Another base needs bash, useradd, glibc, and Java 17 on its PATH.
ARG BASE=eclipse-temurin:17-jre
FROM $BASE

RUN useradd --system --uid 10001 --home-dir /var/lib/firth firth \
    && install -d -o firth /var/lib/firth
COPY bin /opt/firth/bin
COPY lib /opt/firth/lib

ENV PATH=/opt/firth/bin:$PATH
USER 10001
VOLUME /var/lib/firth
EXPOSE 9410 9411 9412 9413 9414
ENTRYPOINT ["firth"]
CMD ["server", "--data", "/var/lib/firth", "--listen", "0.0.0.0:9410"]
