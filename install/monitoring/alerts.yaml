# Example Prometheus rules for the principal. Each replica reports the whole fleet, hence max rather than sum.
groups:
  - name: hubward
    rules:
      - alert: HubwardHasNoLeader
        expr: (max(hubward_leader) or vector(0)) < 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No principal leads, so commits reach no cluster.
          description: Agents go on repairing drift. Look at the principal's pods and their logs.
      - alert: HubwardCannotReadTheControlRepo
        expr: time() - max(hubward_control_repo_read_timestamp_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The control repo has not been read for over ten minutes.
          description: The fleet stays at the last commit that was read. `hubward status` gives the cause.
      - alert: HubwardRefusesTheControlRepo
        expr: max(hubward_control_repo_refused) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The head of the control repo is not signed by an allowed signer, or their file is bad.
          description: The fleet keeps what it has. `hubward status` names the commit and the cause.
      - alert: HubwardEvaluationHasErrors
        expr: max(hubward_evaluation_errors) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The control repo has {{ $value }} errors.
          description: The apps concerned are held as they are. `hubward status` gives each file and line.
      - alert: HubwardClustersAreDisconnected
        expr: max(hubward_clusters{connection="Disconnected"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The agents of {{ $value }} clusters are not connected.
          description: They get no new commits, and kubectl cannot reach them. `hubward cluster list` names them.
      - alert: HubwardAppsAreFailing
        expr: max(hubward_apps{state=~"Failed|Degraded"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Apps do not render or apply, or are degraded.
          description: "`hubward status` gives each app and cause."
      - alert: HubwardRolloutHasHalted
        expr: max(hubward_rollouts_halted) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A rollout has halted.
          description: Later waves keep the content that they had. `hubward status` says what failed.
      - alert: HubwardRolloutHasRolledBack
        expr: max(hubward_rollouts_rolled_back) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A rollout has failed, and has rolled back by itself.
          description: Git has a change that the clusters do not run. `hubward rollout status` says what failed.
      - alert: HubwardClustersAreNotBack
        expr: max(hubward_rollout_clusters_not_back) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A rollout was aborted, and {{ $value }} clusters may still run its change.
          description: "`hubward rollout status` names each, and says why."
      - alert: HubwardPlansAwaitApproval
        expr: max(hubward_plans_waiting) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Deletions or manual apps have waited an hour for a person.
          description: "`hubward status` lists the plans, and `hubward approve` lets one go ahead."
      - alert: HubwardOrdersAreNotObeyed
        expr: max(hubward_orders_unconfirmed) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Some agent has not confirmed a suspension or a rollback.
          description: It goes on applying and repairing as before. `hubward status` names the clusters.
      - alert: HubwardOrderHasLastedADay
        expr: max by (kind) (hubward_oldest_order_age_seconds) > 86400
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.kind }} with no expiry has been in force for over a day.
          description: Its apps do not follow the control repo. `hubward status` says who made it and why, and `hubward resume` ends it.
      - alert: HubwardCannotReadItsOrders
        expr: max(hubward_orders_unreadable) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The record of suspensions and pins cannot be read, so clusters are sent nothing new.
          description: "`hubward status` gives the cause."
      - alert: HubwardNotificationsAreNotDelivered
        expr: max(hubward_notifications_undelivered) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A receiver of notifications fails, or is misconfigured.
          description: "`hubward status` names it and says why, and `hubward notifications test` tries it."
      - alert: HubwardProxyIsFailing
        expr: |
          sum(rate(hubward_proxy_requests_total{code=~"50[234]"}[5m])) / sum(rate(hubward_proxy_requests_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of proxied requests do not reach an API server.
          description: The principal's audit log names the cluster of each request.
