name: Install stepmeter
description: Puts the stepmeter command on the PATH of a Debian or Ubuntu runner. It is built once, and then cached.
runs:
  using: composite
  steps:
    - name: Name the build after its sources and its system
      id: build
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH/../.."
        sum=$(find CMakeLists.txt include tools /etc/os-release ! -type d -exec sha256sum {} + | sort | sha256sum)
        echo "key=stepmeter-$(uname -m)-${sum%% *}" >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v5
      with:
        key: ${{ steps.build.outputs.key }}
        path: ${{ runner.temp }}/stepmeter
    - name: Build the command
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        "$GITHUB_ACTION_PATH/../install-command" "$RUNNER_TEMP/stepmeter"
        # The cache also gets the libraries that a bare runner lacks, so that it needs no package.
        mkdir -p "$RUNNER_TEMP/stepmeter/lib/stepmeter"
        /sbin/ldconfig -p | awk '$1 ~ /^lib(simdjson|dw|elf)\.so\./ { print $NF }' |
          xargs -r cp -L -t "$RUNNER_TEMP/stepmeter/lib/stepmeter"
    # At once, as a job that fails its gate would save nothing at its end.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        key: ${{ steps.build.outputs.key }}
        path: ${{ runner.temp }}/stepmeter
    - name: Put it on the PATH
      shell: bash
      run: echo "$RUNNER_TEMP/stepmeter/bin" >> "$GITHUB_PATH"
