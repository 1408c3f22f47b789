FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
# .git comes along, since Go takes the version from it.
COPY . .
ARG TARGETOS TARGETARCH
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -tags=kustomize_disable_go_plugin_support -ldflags='-s -w' -o /out/berth ./cmd/berth \
    && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/berth /berth
COPY --from=build --chown=65532:65532 /out/data /data
COPY --from=build --chown=65532:65532 /out/data /tmp
USER 65532:65532
ENV BERTH_DATA=/data BERTH_LISTEN=:8080
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/berth"]
CMD ["serve"]
