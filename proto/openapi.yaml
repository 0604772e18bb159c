openapiOptions:
  file:
    - file: postmortem/v1/action.proto
      option:
        info:
          title: postmortem typed API
          version: "1.0.0"
        securityDefinitions:
          security:
            GraderToken: {type: TYPE_API_KEY, in: IN_HEADER, name: X-Grader-Token}
  method:
    - method: postmortem.v1.GraderService.GetAnswerKey
      option:
        security: [{securityRequirement: {GraderToken: {}}}]
    - method: postmortem.v1.ReplayService.MarkCase
      option:
        security: [{securityRequirement: {GraderToken: {}}}]
    - method: postmortem.v1.GraderService.ListFiles
      option:
        security: [{securityRequirement: {GraderToken: {}}}]
