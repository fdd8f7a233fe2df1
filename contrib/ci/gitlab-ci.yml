# Add to .gitlab-ci.yml, and copy perun-compare to ci/. Set the variable PERUN_REPOSITORY to the
# URL of Perun's source, and put in your own two commands.
performance:
  image: debian:12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    # Where the runner's containers may use perf, set this to perf to check functions too.
    PERUN_WITH: time
  before_script:
    - apt-get update
    - apt-get install -y ca-certificates git linux-perf
    - git clone --depth 1 "$PERUN_REPOSITORY" /opt/perun
    - (cd /opt/perun && contrib/deps/install build && make -j"$(nproc)" install)
  script:
    - ci/perun-compare "$CI_MERGE_REQUEST_DIFF_BASE_SHA" 'make' './benchmark'
  allow_failure:
    exit_codes: 3
  artifacts:
    when: always
    paths:
      - perun-results
    reports:
      junit: perun-results/junit.xml
