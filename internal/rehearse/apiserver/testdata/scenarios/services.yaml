headless:
  - apply: {kind: Service, spec: {clusterIP: None}}
  - apply: {kind: Service, spec: {clusterIP: None, ports: null}}
  - apply: {kind: Service, metadata: {name: bare}, spec: {clusterIP: None, selector: null}}
  - {apply: {kind: Service, metadata: {name: other}, spec: {clusterIP: None, type: NodePort}}, want: [api/invalid]}
to headless:
  - given: {kind: Service}
  - {apply: {kind: Service, spec: {clusterIP: None}}, want: [upgrade/immutable-field]}
  - apply: {kind: Service, spec: {clusterIP: ""}}
  - replace: {kind: Service}
types:
  - given: {kind: Service}
  - apply: {kind: Service, spec: {type: NodePort}}
  - apply: {kind: Service, spec: {type: LoadBalancer, externalTrafficPolicy: Local}}
  - apply: {kind: Service, spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{name: http, port: 81}]}}
  - apply: {kind: Service, spec: {type: ClusterIP}}
  - apply: {kind: Service, spec: {type: ExternalName, externalName: example.com}}
  - apply: {kind: Service, spec: {type: ClusterIP}}
  - {apply: {kind: Service, metadata: {name: other}, spec: {ports: [{port: 80, nodePort: 30005}]}}, want: [api/invalid]}
node ports:
  - given: {kind: Service, spec: {type: NodePort, ports: [{port: 80, nodePort: 30010}]}}
  - apply: {kind: Service, spec: {type: NodePort, ports: [{port: 81, nodePort: 30010}]}}
  - {apply: {kind: Service, metadata: {name: other}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30010}]}}, want: [api/node-port-in-use], mentions: ["30010", Service app]}
  - {create: {kind: Service, metadata: {name: other}, spec: {type: NodePort, ports: [{port: 80, nodePort: 8080}]}}, want: [api/invalid]}
  - {create: {kind: Service, metadata: {name: other}, spec: {type: NodePort, ports: [{name: a, port: 80, nodePort: 30011}, {name: b, port: 81, nodePort: 30011}]}}, want: [api/invalid]}
  - apply: {kind: Service, metadata: {name: other}, spec: {type: NodePort, ports: [{name: a, port: 53, nodePort: 30011}, {name: b, port: 53, protocol: UDP, nodePort: 30011}]}}
addresses:
  - {create: {kind: Service, spec: {clusterIP: 192.0.2.1}}, want: [api/invalid], mentions: [range]}
  - {apply: {kind: Service, spec: {ipFamilyPolicy: RequireDualStack}}, want: [api/invalid]}
  - {apply: {kind: Service, spec: {ipFamilies: [IPv4, IPv6]}}, want: [api/invalid]}
  - apply: {kind: Service, spec: {ipFamilyPolicy: PreferDualStack}}
