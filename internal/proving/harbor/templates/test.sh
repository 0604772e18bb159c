#!/bin/sh
# If the program cannot run there is no reward, which Harbor reports as an error and not as a score of 0.
set -e
[ -x /tests/postmortem ] || chmod +x /tests/postmortem
exec /tests/postmortem {{.VerifyCommand}} --key /tests/key.json.gz --answer {{.Answer}} --logs /logs/verifier
