#!/bin/sh
set -e
cp /solution/answer.json {{.Answer}}
