FROM debian:bookworm-slim
# The program comes first, so that every task shares its layer.
{{- if .VerifierImage}}
COPY --from={{.VerifierImage}} /postmortem /tests/postmortem
{{- else}}
COPY postmortem /tests/postmortem
{{- end}}
COPY test.sh key.json.gz /tests/
