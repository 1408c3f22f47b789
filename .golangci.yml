version: "2"

run:
  timeout: 45m
  build-tags: [kustomize_disable_go_plugin_support, realnode]

linters:
  default: standard
  disable: [govet] # make lint runs go vet itself.
  enable: [depguard, errorlint, forbidigo, nolintlint]
  settings:
    forbidigo:
      forbid:
        - pattern: \.(NewForConfig\w*|NewDiscoveryClientForConfig\w*|HTTPClientFor|\w*RESTClientFor\w*)$
          msg: kube.NewClients builds every Kubernetes client
    depguard:
      # The layers of docs/architecture.md, lowest first. Tests and their helpers may reach up.
      rules:
        vocabulary:
          list-mode: lax
          files: ["**/internal/{cause,fault,helmhistory,kube,limits,memory,report,snapshot,textfile,throttle,values,volume,wording,worker}/**", "!$test", "!**/*test/**"]
          allow:
            - github.com/berth-sh/berth/internal/cause
            - github.com/berth-sh/berth/internal/fault
            - github.com/berth-sh/berth/internal/helmhistory
            - github.com/berth-sh/berth/internal/kube
            - github.com/berth-sh/berth/internal/report
            - github.com/berth-sh/berth/internal/textfile
            - github.com/berth-sh/berth/internal/values
            - github.com/berth-sh/berth/internal/volume
            - github.com/berth-sh/berth/internal/wording
            - github.com/berth-sh/berth/internal/worker
            - github.com/berth-sh/berth/internal/workload
          deny:
            - {pkg: github.com/berth-sh/berth/internal/, desc: a check needs no server and no database}
        foundation:
          list-mode: lax
          files: ["**/internal/{audit,authz,backup,cancellation,client,console,db,etag,firstrun,identity,secret}/**", "!$test", "!**/*test/**"]
          allow:
            - github.com/berth-sh/berth/internal/audit
            - github.com/berth-sh/berth/internal/authz
            - github.com/berth-sh/berth/internal/db
            - github.com/berth-sh/berth/internal/etag
            - github.com/berth-sh/berth/internal/fault
            - github.com/berth-sh/berth/internal/identity
            - github.com/berth-sh/berth/internal/report
            - github.com/berth-sh/berth/internal/secret
            - github.com/berth-sh/berth/internal/values
          deny:
            - {pkg: github.com/berth-sh/berth/internal/, desc: imports go downwards only}
        workloads:
          list-mode: lax
          files: ["**/internal/workload/**", "!$test"]
          allow:
            - github.com/berth-sh/berth/internal/cause
            - github.com/berth-sh/berth/internal/workload
          deny:
            - {pkg: github.com/berth-sh/berth/internal/, desc: a model sees the rehearsal only through workload.Cluster}
        rehearsal:
          list-mode: lax
          files: ["**/internal/{accelerator,capacity,rehearse,room}/**", "!$test", "!**/*test/**"]
          allow:
            - github.com/berth-sh/berth/internal/accelerator
            - github.com/berth-sh/berth/internal/cause
            - github.com/berth-sh/berth/internal/grant
            - github.com/berth-sh/berth/internal/helmhistory
            - github.com/berth-sh/berth/internal/limits
            - github.com/berth-sh/berth/internal/rehearse
            - github.com/berth-sh/berth/internal/report
            - github.com/berth-sh/berth/internal/snapshot
            - github.com/berth-sh/berth/internal/volume
            - github.com/berth-sh/berth/internal/wording
            - github.com/berth-sh/berth/internal/workload
          deny:
            - {pkg: github.com/berth-sh/berth/internal/, desc: imports go downwards only}
            - {pkg: os$, desc: a rehearsal does no I/O}
        causes:
          list-mode: lax
          files: ["**/internal/rehearse/**", "!$test"]
          deny:
            - {pkg: github.com/berth-sh/berth/internal/report, desc: a rehearsal returns causes}
            - {pkg: github.com/berth-sh/berth/internal/wording, desc: a rehearsal returns causes}
        checks:
          list-mode: lax
          files: ["**/internal/{check,diagnose,gitops,helmflags,render}/**", "!$test", "!**/*test/**"]
          allow:
            - github.com/berth-sh/berth/internal/accelerator
            - github.com/berth-sh/berth/internal/cause
            - github.com/berth-sh/berth/internal/check
            - github.com/berth-sh/berth/internal/fault
            - github.com/berth-sh/berth/internal/grant
            - github.com/berth-sh/berth/internal/helmhistory
            - github.com/berth-sh/berth/internal/kube
            - github.com/berth-sh/berth/internal/memory
            - github.com/berth-sh/berth/internal/rehearse
            - github.com/berth-sh/berth/internal/render
            - github.com/berth-sh/berth/internal/report
            - github.com/berth-sh/berth/internal/room
            - github.com/berth-sh/berth/internal/snapshot
            - github.com/berth-sh/berth/internal/textfile
            - github.com/berth-sh/berth/internal/throttle
            - github.com/berth-sh/berth/internal/values
            - github.com/berth-sh/berth/internal/volume
            - github.com/berth-sh/berth/internal/wording
            - github.com/berth-sh/berth/internal/worker
            - github.com/berth-sh/berth/internal/workload
          deny:
            - {pkg: github.com/berth-sh/berth/internal/, desc: a check needs no server and no database}
        platform:
          list-mode: lax
          files: ["**/internal/{access,catalog,cluster,clustercache,cohort,descriptions,gpuuse,jobs,price,release,signon,usage,workspace}/**", "!$test", "!**/*test/**"]
          deny:
            - {pkg: github.com/berth-sh/berth/internal/instance, desc: imports go downwards only}
            - {pkg: github.com/berth-sh/berth/internal/server, desc: imports go downwards only}
            - {pkg: github.com/berth-sh/berth/internal/cli$, desc: imports go downwards only}
        operations:
          list-mode: lax
          files: ["**/internal/{admit,expiry,health,helmsync,hold,idle,inspect,instance,line,notify,operation}/**", "!$test", "!**/*test/**"]
          deny:
            - {pkg: github.com/berth-sh/berth/internal/server, desc: imports go downwards only}
            - {pkg: github.com/berth-sh/berth/internal/cli$, desc: imports go downwards only}
        routes:
          list-mode: lax
          files: ["**/internal/server/**", "!$test", "!**/*test/**"]
          deny:
            - {pkg: github.com/berth-sh/berth/internal/cli$, desc: imports go downwards only}
        control-plane:
          list-mode: lax
          files: [$all, "!$test", "!**/*test/**", "!**/internal/sandbox/**", "!**/cmd/berth-sandbox/**"]
          deny:
            - {pkg: github.com/berth-sh/berth/internal/sandbox, desc: the sandbox stays out of berth}
            - {pkg: k8s.io/kubernetes/cmd, desc: the control plane stays out of berth}
  exclusions:
    paths: [node_modules]
    rules:
      - {linters: [forbidigo], path: 'internal/kube/clients\.go|_test\.go'}

formatters:
  enable: [gofmt]
  exclusions:
    paths: [node_modules]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
