FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o bin/postmortem ./cmd/postmortem

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/postmortem /postmortem
USER 65532:65532
# Hugging Face Spaces look for HTTP on 7860, and OpenEnv's launcher on 8000.
ENV POSTMORTEM_HTTP=0.0.0.0:7860,0.0.0.0:8000
ENV POSTMORTEM_GRPC=0.0.0.0:7861
EXPOSE 7860 8000 7861
HEALTHCHECK --interval=15s --timeout=5s CMD ["/postmortem", "health"]
ENTRYPOINT ["/postmortem"]
CMD ["serve"]
