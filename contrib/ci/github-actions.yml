# Copy to .github/workflows/perun.yml, and perun-compare to ci/. Set the repository variable
# PERUN_REPOSITORY to the URL of Perun's source, and put in your own two commands.
name: performance
on: pull_request
permissions:
  contents: read
jobs:
  compare:
    runs-on: ubuntu-latest
    container:
      image: debian:12
      options: --cap-add PERFMON
    steps:
      - name: Install Perun
        env:
          PERUN_REPOSITORY: ${{ vars.PERUN_REPOSITORY }}
        run: |
          apt-get update
          apt-get install -y ca-certificates git linux-perf
          git clone --depth 1 "$PERUN_REPOSITORY" /opt/perun
          cd /opt/perun
          contrib/deps/install build
          make -j"$(nproc)" install
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Compare with the merge base
        run: |
          git config --global --add safe.directory "$PWD"
          status=0
          ci/perun-compare "origin/$GITHUB_BASE_REF" 'make' './benchmark' || status=$?
          [ ! -f perun-results/check.md ] || cat perun-results/check.md >>"$GITHUB_STEP_SUMMARY"
          [ "$status" = 3 ] || exit "$status"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: perun-results
          path: perun-results
