name: Patch Verdict
description: Runs a pull request's tests before and after its change, and reports what they prove.
branding:
  icon: check-square
  color: green

inputs:
  fail-on:
    description: The verdicts and finding codes that fail the step, with commas, or none.
    default: reject,integrity
  prove:
    description: Whether to run the tests. With false, the patch is only read.
    default: "true"
  base:
    description: The commit that the change starts from, where there is no pull request.
    default: ""
  issue:
    description: A file with the issue's text, in place of the pull request's description.
    default: ""
  run:
    description: A file with the agent's own record of its run.
    default: ""
  provider:
    description: Who answers for the critic, such as anthropic. Give its key in the step's env.
    default: ""
  model:
    description: The model to ask.
    default: ""
  max-usd:
    description: The most dollars that the critic may spend.
    default: "1"
  args:
    description: Further options for `patchverdict check`, one on each line.
    default: ""

runs:
  using: composite
  steps:
    - name: Install Patch Verdict
      shell: bash
      env:
        SOURCE: ${{ github.action_path }}
      # Away from the checkout, where a pull request's own venv.py would be imported.
      run: |
        cd "$RUNNER_TEMP"
        for python in python3 /usr/bin/python3 "${RUNNER_TOOL_CACHE:-}"/Python/3.*/*/bin/python; do
          if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            "$python" -m venv patchverdict
            exec patchverdict/bin/pip install -q --no-compile --disable-pip-version-check "$SOURCE"
          fi
        done
        echo "::error::Patch Verdict needs Python 3.11 or later on the runner."
        exit 1

    - name: Get the sandbox working
      if: inputs.prove == 'true' && runner.os == 'Linux'
      shell: bash
      run: |
        if ! command -v bwrap >/dev/null; then
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap >/dev/null
        fi
        # Ubuntu 24.04 forbids the namespaces that it needs. Lift that only on a throwaway machine.
        if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] &&
          ! bwrap --unshare-all --ro-bind / / true 2>/dev/null; then
          sudo sysctl -qw kernel.apparmor_restrict_unprivileged_userns=0
        fi

    - name: Fetch the history
      shell: bash
      env:
        BASE_SHA: ${{ github.event.pull_request.base.sha }}
      run: |
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
          git fetch --quiet --unshallow origin "$(git rev-parse HEAD)" ${BASE_SHA:+"$BASE_SHA"} ||
            echo "::warning::The history could not be fetched. Check out with fetch-depth: 0."
        fi

    - name: Judge the change
      shell: bash
      env:
        FAIL_ON: ${{ inputs.fail-on }}
        PROVE: ${{ inputs.prove }}
        BASE: ${{ inputs.base }}
        ISSUE: ${{ inputs.issue }}
        RUN: ${{ inputs.run }}
        PROVIDER: ${{ inputs.provider }}
        MODEL: ${{ inputs.model }}
        MAX_USD: ${{ inputs.max-usd }}
        ARGS: ${{ inputs.args }}
      run: |
        options=(--pull-request --format=github --allow-no-source "--fail-on=$FAIL_ON")
        if [ "$PROVE" = true ]; then options+=(--prove); fi
        if [ -n "${PROVIDER:-}" ]; then
          options+=("--provider=$PROVIDER" "--max-usd=$MAX_USD" ${MODEL:+"--model=$MODEL"})
        fi
        while read -r option; do
          if [ -n "$option" ]; then options+=("$option"); fi
        done <<<"$ARGS"
        "$RUNNER_TEMP/patchverdict/bin/patchverdict" check "${options[@]}" \
          ${BASE:+"--base=$BASE"} ${ISSUE:+"--issue=$ISSUE"} ${RUN:+"--run=$RUN"}
