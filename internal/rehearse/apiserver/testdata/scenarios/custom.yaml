schema:
  - given: {kind: CustomResourceDefinition}
  - apply: {kind: Widget, metadata: {name: first}, spec: {extra: {anything: 1}}}
  - {apply: {kind: Widget, spec: {color: green}}, want: [api/invalid], mentions: [spec.color]}
  - {apply: {kind: Widget, spec: {max: "5"}}, want: [api/invalid]}
  - {apply: {kind: Widget, spec: {min: 6}}, want: [api/invalid], mentions: [min is above max]}
  - {apply: {kind: Widget, spec: {colour: red}}, want: [api/unknown-field], mentions: [spec.colour]}
  - {apply: {kind: Widget, spec: {parts: [{name: a}, {name: a}]}}, want: [api/duplicate-entry]}
  - {apply: {kind: Widget, apiVersion: NAMESPACE.example.com/v2}, want: [api/unknown-kind]}
  - {create: {kind: Widget, spec: {colour: red}}, want: [warning api/unknown-field]}
nulls:
  - given: {kind: CustomResourceDefinition}
  - apply: {kind: Widget, metadata: {name: defaulted}, spec: {min: "NULL"}}
  - {apply: {kind: Widget, spec: {parts: "NULL"}}, want: [api/invalid]}
  - create: {kind: Widget, spec: {parts: "NULL"}}
updates:
  - given: {kind: CustomResourceDefinition}
  - given: {kind: Widget, spec: {disk: a, parts: [{name: a, size: 1}]}}
  - {apply: {kind: Widget, spec: {parts: [{name: b, size: 1}]}}, manager: operator}
  - apply: {kind: Widget, spec: {disk: a, parts: [{name: a, size: 2}]}}
  - {apply: {kind: Widget, spec: {disk: a, parts: [{name: b, size: 2}]}}, want: [upgrade/field-conflict], mentions: ["spec.parts[0].size"]}
  - {apply: {kind: Widget, spec: {disk: b}}, want: [upgrade/immutable-field], mentions: [disk is fixed]}
  - patch: {kind: Widget, spec: {disk: a, color: red}}
  - {apply: {kind: CustomResourceDefinition, spec: {scope: Cluster}}, want: [upgrade/immutable-field]}
bad definition:
  - {apply: {kind: CustomResourceDefinition, spec: {names: {plural: gadgets}}}, want: [api/invalid]}
