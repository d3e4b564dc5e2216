# shellcheck shell=bash
# Stands in for a GitHub runner, as far as our action and the workflows of docs/ci.md need one. Shell
# steps run as they are. The caller sets `origin`, a repository, and `cache`, a folder.

# field STEP KEY: the value, with the two expressions that the action uses filled in.
field() {
  local value
  value=$(jq -r "$2 // empty" <<<"$1")
  value=${value//\$\{\{ runner.temp \}\}/$RUNNER_TEMP}
  echo "${value//\$\{\{ steps.build.outputs.key \}\}/$(sed -n 's/^key=//p' "$GITHUB_OUTPUT")}"
}

check_out() {
  local folder ref depth
  folder=$(field "$1" .with.path)
  ref=$(field "$1" .with.ref)
  depth=$(field "$1" '.with["fetch-depth"]')
  git clone -q --depth "${depth:-1}" --branch "${ref:-$GITHUB_REF_NAME}" "file://${origin:?}" "${folder:-.}"
  [ -z "$(field "$1" .with.submodules)" ] || git submodule -q update --init --recursive --depth "${depth:-1}"
}

run_step() {
  local uses script=$RUNNER_TEMP/step.sh options=(-e)
  uses=$(field "$1" .uses)
  case $uses in
    actions/checkout@v5) check_out "$1" ;;
    actions/cache/save@v5) cp -a "$(field "$1" .with.path)" "${cache:?}/$(field "$1" .with.key)" ;;
    actions/cache/restore@v5)
      if [ -d "$cache/$(field "$1" .with.key)" ]; then
        cp -a "$cache/$(field "$1" .with.key)" "$(field "$1" .with.path)"
        echo cache-hit=true >>"$GITHUB_OUTPUT"
      fi
      ;;
    ./*)
      # The action builds in a temporary folder. Beside its sources, a compiler cache can serve it.
      local sources=$PWD/${uses%/tools/action}
      TMPDIR=$sources CCACHE_BASEDIR=$sources GITHUB_ACTION_PATH=$PWD/$uses run_steps "$(yq -c '.runs.steps[]' "$uses/action.yml")"
      ;;
    "")
      jq -r .run <<<"$1" >"$script"
      [ -z "$(field "$1" .shell)" ] || options+=(-o pipefail)
      PATH=$(tr '\n' : <"$GITHUB_PATH")$PATH bash "${options[@]}" "$script" </dev/null
      ;;
    *) echo "this runner has no $uses" && return 1 ;;
  esac
}

# run_steps LINES: each line is a step in JSON. It prints the name and the exit code of those that fail.
run_steps() {
  local step steps code failed=0
  mapfile -t steps <<<"$1"
  for step in "${steps[@]}"; do
    case $(field "$step" .if) in
      "") [ $failed = 0 ] || continue ;;
      "always()") ;;
      "steps.cache.outputs.cache-hit != 'true'") if [ $failed = 1 ] || grep -qx cache-hit=true "$GITHUB_OUTPUT"; then continue; fi ;;
      *) echo "this runner cannot judge the condition of $step" && return 1 ;;
    esac
    code=0
    run_step "$step" || code=$?
    [ $code = 0 ] || { failed=1 && echo "FAILED: $(field "$step" '.name // .uses'), with $code"; }
  done
  return $failed
}

# run_workflow FILE BRANCH: on a fresh runner. It prints the steps' output, and then the job's summary.
run_workflow() (
  job=$(yq -c '.jobs[].steps[]' "$1")
  home=$(mktemp -d "$PWD/runner XXXX")
  GITHUB_SHA=$(git -C "$origin" rev-parse "$2")
  export GITHUB_SHA GITHUB_REF_NAME=$2 GITHUB_RUN_ID=$BASHPID GITHUB_RUN_ATTEMPT=1 RUNNER_TEMP=$home/temp
  export GITHUB_OUTPUT=$home/output GITHUB_PATH=$home/path GITHUB_STEP_SUMMARY=$home/summary
  mkdir "$RUNNER_TEMP" "$home/workspace"
  touch "$GITHUB_OUTPUT" "$GITHUB_PATH" "$GITHUB_STEP_SUMMARY"
  cd "$home/workspace" || exit
  run_steps "$job" 2>&1 || true
  cat "$GITHUB_STEP_SUMMARY"
)
