# Copy to .github/workflows/luxe-loop.yml. See README.md for the variables and the secrets.
name: Luxe loop

on:
  workflow_dispatch:
    inputs:
      answer:
        description: What to tell the agent, such as the answer that a parked phase waits for
        required: false

concurrency:
  group: luxe-loop-${{ github.ref }}

permissions:
  contents: read

jobs:
  loop:
    runs-on: ubuntu-latest
    timeout-minutes: 330
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false # the agent's commands get no token

      - name: Install Luxe
        env:
          LUXE_SOURCE: ${{ vars.LUXE_SOURCE }}
        run: |
          pipx install "$LUXE_SOURCE"
          git config --global user.name "Luxe loop"
          git config --global user.email "luxe@users.noreply.github.com"

      - name: Say whom to notify
        env:
          NOTIFY_URL: ${{ secrets.NOTIFY_URL }}
        run: |
          mkdir -p ~/.config/luxe
          jq -n '{loop: {notify: [env.NOTIFY_URL | select(. != "")]}}' > ~/.config/luxe/config.json

      # One archive holds the workspace and the state, which only make sense together.
      - uses: actions/cache/restore@v4
        with:
          path: ${{ runner.temp }}/luxe.tar
          key: luxe-${{ github.sha }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: luxe-${{ github.sha }}-

      - name: Take up the last attempt
        run: |
          if [ -f "$RUNNER_TEMP/luxe.tar" ]; then
            find . -mindepth 1 -delete
            tar -xPf "$RUNNER_TEMP/luxe.tar"
          fi

      # Install what the project's gate commands need here.

      - name: Run the loop
        env:
          LUXE_MODEL: ${{ vars.LUXE_MODEL }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          ANSWER: ${{ inputs.answer }}
        run: |
          luxe loop fresh
          if [ -n "$ANSWER" ]; then luxe loop tell -- "$ANSWER"; fi
          luxe loop start --trust-project --commit --max-time 5h --max-cost 20

      - name: Write the report, and pack up
        if: always()
        run: |
          tar -cPf "$RUNNER_TEMP/luxe.tar" "$GITHUB_WORKSPACE" "$HOME/.local/state/luxe"
          mkdir "$RUNNER_TEMP/out"
          luxe loop report | tee "$RUNNER_TEMP/out/report.md" >> "$GITHUB_STEP_SUMMARY"
          luxe loop report --json > "$RUNNER_TEMP/out/report.json"
          git bundle create "$RUNNER_TEMP/out/work.bundle" HEAD

      - uses: actions/cache/save@v4
        if: always()
        with:
          path: ${{ runner.temp }}/luxe.tar
          key: luxe-${{ github.sha }}-${{ github.run_id }}-${{ github.run_attempt }}

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: luxe-loop
          path: ${{ runner.temp }}/out
          overwrite: true
