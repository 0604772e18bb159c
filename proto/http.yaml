# HTTP routes live here rather than in annotations, so the stubs import nothing of google.api.
type: google.api.Service
config_version: 3
http:
  rules:
    - {selector: postmortem.v1.EnvironmentService.ListTasks, get: /v1/tasks}
    - {selector: postmortem.v1.EnvironmentService.ListTools, get: /v1/tools}
    - {selector: postmortem.v1.EnvironmentService.Reset, post: /v1/reset, body: "*"}
    - {selector: postmortem.v1.EnvironmentService.Step, post: /v1/step, body: "*"}
    - {selector: postmortem.v1.EnvironmentService.Close, post: /v1/close, body: "*"}
    - {selector: postmortem.v1.EnvironmentService.Batch, post: /v1/batch, body: "*"}
    - {selector: postmortem.v1.GraderService.GetAnswerKey, post: /v1/answer-key, body: "*"}
    - {selector: postmortem.v1.GraderService.ListFiles, post: /v1/files, body: "*"}
    - {selector: postmortem.v1.GraderService.GetArchive, post: /v1/archive, body: "*"}
    - {selector: postmortem.v1.GraderService.GetSolution, post: /v1/solution, body: "*"}
    - {selector: postmortem.v1.GraderService.Grade, post: /v1/grade, body: "*"}
    - {selector: postmortem.v1.ReplayService.ListSteps, post: /v1/steps, body: "*"}
    - {selector: postmortem.v1.ReplayService.MarkCase, post: /v1/marks, body: "*"}
    - {selector: postmortem.v1.AccessService.GetCaller, get: /v1/caller}
    - {selector: postmortem.v1.RunService.CreateSuite, post: /v1/suites, body: suite}
    - {selector: postmortem.v1.RunService.GetSuite, get: "/v1/suites/{name}"}
    - {selector: postmortem.v1.RunService.ListSuites, get: /v1/suites}
    - {selector: postmortem.v1.RunService.CloseSuite, post: "/v1/suites/{name}/close"}
    - {selector: postmortem.v1.RunService.CreateRun, post: /v1/runs, body: "*"}
    - {selector: postmortem.v1.RunService.TakeEpisode, post: "/v1/runs/{run_id}/take", body: "*"}
    - {selector: postmortem.v1.RunService.EndRun, post: "/v1/runs/{run_id}/end"}
    - {selector: postmortem.v1.RunService.GetRun, get: "/v1/runs/{run_id}"}
    - {selector: postmortem.v1.RunService.ListRuns, get: /v1/runs}
    - {selector: postmortem.v1.RunService.ListRunEpisodes, get: "/v1/runs/{run_id}/episodes"}
    - {selector: postmortem.v1.RunService.GetRunEpisode, get: "/v1/runs/{run_id}/episodes/{position}"}
    - {selector: postmortem.v1.RunService.RegradeRun, post: "/v1/runs/{run_id}/regrade", body: "*"}
    - {selector: postmortem.v1.RunService.TallyRun, get: "/v1/runs/{run_id}/tally"}
    - {selector: postmortem.v1.RunService.CompareRuns, get: "/v1/runs/{run_id}/compare/{other_run_id}"}
    - {selector: postmortem.v1.CaseService.GetHealth, get: /healthz}
    - {selector: postmortem.v1.CaseService.ListEvidence, get: /cases/evidence}
    - {selector: postmortem.v1.CaseService.ListCases, get: /cases}
    - {selector: postmortem.v1.CaseService.CreateCase, post: /case/new, body: "*"}
    - {selector: postmortem.v1.CaseService.GetCase, get: "/case/{case_id}/status", response_body: case}
    - {selector: postmortem.v1.CaseService.CancelCase, post: "/case/{case_id}/cancel", body: "*", response_body: case}
    - {selector: postmortem.v1.CaseService.RerunCase, post: "/case/{case_id}/rerun", body: "*", response_body: case}
    - {selector: postmortem.v1.CaseReviewService.DeleteCase, post: "/case/{case_id}/delete", body: "*"}
    - {selector: postmortem.v1.CaseReviewService.DismissFinding, post: "/case/{case_id}/dismiss", body: "*", response_body: case}
    - {selector: postmortem.v1.CaseReviewService.RestoreFinding, post: "/case/{case_id}/restore", body: "*", response_body: case}
    - {selector: postmortem.v1.CaseService.ListCaseEvents, get: "/case/{case_id}/events"}
    - {selector: postmortem.v1.CaseService.ListCaseTimeline, get: "/case/{case_id}/timeline"}
    - {selector: postmortem.v1.DialectService.Ping, get: /ping}
    - {selector: postmortem.v1.DialectService.Reset, post: /reset, body: "*"}
    - {selector: postmortem.v1.DialectService.Step, post: /step, body: "*"}
    - {selector: postmortem.v1.DialectService.State, get: /state}
