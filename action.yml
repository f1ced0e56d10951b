name: retrylab check
description: Test a program's retries against a mock AI provider, and write the verdicts to the job's summary.

inputs:
  command:
    description: The program and its arguments. Quotes group words, and nothing is expanded.
    required: true
  options:
    description: Options for `retrylab check`, split in the same way.
    default: ""
  working-directory:
    description: The folder in which to run it.
    default: .

runs:
  using: composite
  steps:
    - name: Install retrylab
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/packaging/action-install.sh"
    - name: Run retrylab check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_OPTIONS: ${{ inputs.options }}
      run: bash "$GITHUB_ACTION_PATH/scripts/packaging/action-check.sh"
