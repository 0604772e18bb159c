"""Look around a breached site, then replay its worked solution with and without the remedies."""

import postmortem as pm

WORLD = pm.World("breach_easy", seed=7, settings={"hosts": 2, "clean": 0})

with pm.local_server(grader_token="secret") as server, pm.Client(server.address, grader_token="secret") as client:
    with client.reset(WORLD.task, WORLD.seed, settings=WORLD.settings) as episode:
        print(episode.observation.current_view)
        print(episode.step(pm.shell("cat /.case/brief.txt; ls /hosts /site")).observation.current_view)

    *investigation, submission = client.solution(WORLD).steps
    case = submission.action.submit_case
    for with_remedies in (False, True):
        with client.reset(WORLD.task, WORLD.seed, settings=WORLD.settings) as episode:
            for step in investigation:
                episode.step(step.action)
            remedies = case.remedies if with_remedies else []
            report = episode.step(pm.submit_case(case.pivots, remedies=remedies)).report
            print("score", report.score, "evicted", report.evicted)
