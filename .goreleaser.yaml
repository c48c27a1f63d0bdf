version: 2
project_name: reviewloop

builds:
  - main: ./cmd/reviewloop
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

before:
  hooks:
    - sh -ec 'mkdir -p completions; for shell in bash zsh fish; do go run ./cmd/reviewloop completion $shell > completions/reviewloop.$shell; done'

archives:
  - files: [README.md, docs, completions]

nfpms:
  - formats: [deb]
    description: Carries review feedback from GitHub to a coding agent.
    maintainer: The reviewloop maintainers
    section: devel
    dependencies: ["git (>= 1:2.38)"]
    recommends: [gh]
    contents:
      - {src: README.md, dst: /usr/share/doc/reviewloop/README.md}
      - {src: docs, dst: /usr/share/doc/reviewloop/docs, type: tree}
      - {src: completions/reviewloop.bash, dst: /usr/share/bash-completion/completions/reviewloop}
      - {src: completions/reviewloop.zsh, dst: /usr/share/zsh/vendor-completions/_reviewloop}
      - {src: completions/reviewloop.fish, dst: /usr/share/fish/vendor_completions.d/reviewloop.fish}

snapshot:
  version_template: "{{ .Version }}~{{ .ShortCommit }}"
