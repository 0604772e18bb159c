spec_version: 1
name: postmortem
version: 1.0.0
description: Investigate a generated, compromised Linux host under a budget.
type: space
runtime: docker
app: postmortem serve
port: 8000
# The grader's score, in observation.metadata.score. Under dense feedback it is not the sum of the rewards.
score_range: [0.0, 1.0]

validation:
  reward:
    range: [-0.45, 1.0]
    oracle_tolerance: 0.0
    floor_margin: 0.5
  resources:
    cpu: 1.0
    memory_mb: 1024
    disk_mb: 128
    episode_timeout_s: 60.0
  capabilities:
    verifier: {kind: reward_channel}
    task_api: true
    declared_tools: [search, inspect, read, tag, submit_case]
    declared_task_count: {train: 10000, validation: 1000, test: 1000}
  types:
    tags: [forensics]
  execution:
    kind: openenv_ws
    probe_path: validation/runtime.json
    dockerfile: Dockerfile
