# .gitlab-ci.yml
# The project's CI/CD variables are GITLAB_TOKEN, masked, and HUB_KUBECONFIG, of type File.
# A pipeline in a fork has neither, and prints the diff without the clusters' plans.
hubward:
  image: buildpack-deps:stable-scm
  interruptible: true
  rules:
    # Run in this project, a fork's pipeline would get the variables.
    - if: $CI_MERGE_REQUEST_SOURCE_PROJECT_ID != $CI_PROJECT_ID
      when: never
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    # Where you keep the archive from `make dist`, and its line in checksums.txt.
    ARCHIVE_URL: https://downloads.example.test/hubward_v1_linux_amd64.tar.gz
    ARCHIVE_SHA256: replace-with-the-checksum
  before_script:
    - curl -fsSL -o /tmp/hubward.tar.gz "$ARCHIVE_URL"
    - echo "$ARCHIVE_SHA256  /tmp/hubward.tar.gz" | sha256sum -c
    - tar -xzf /tmp/hubward.tar.gz -C /usr/local/bin hubward
  script:
    # The clone has the commit that the pipeline builds on, but no branch for it.
    - git update-ref "refs/remotes/origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME" "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
    - export KUBECONFIG="$HUB_KUBECONFIG"
    - hubward diff --base "origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME" --comment ${HUB_KUBECONFIG:+--live} ${HUB_INPUTS:+--plugins "$HUB_INPUTS"}
    - hubward validate ${HUB_INPUTS:+--plugins "$HUB_INPUTS"}
