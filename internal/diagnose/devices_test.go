package diagnose

import "testing"

func TestAPodWithoutItsResourceClaim(t *testing.T) {
	for source, want := range map[string]string{
		"resourceClaimName":         "ResourceClaim cards does not exist",
		"resourceClaimTemplateName": "not found",
	} {
		t.Run(source, func(t *testing.T) {
			r := newRig(t)
			must(t, r.install(pods{spec: "resourceClaims: [{name: gpu, " + source + ": cards}]"}.deployment()))
			must(t, mentions(r.await("fails run/devices").Report, want))
			r.awaitHopeless(true)
		})
	}
}

func TestTheQuotaRefusesAPodsDevices(t *testing.T) {
	r := newRig(t)
	r.prepare(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: cards}, spec: {hard: {none.example.com.deviceclass.resource.k8s.io/devices: 1}}}`)
	must(t, r.install(pods{spec: "resourceClaims: [{name: gpu, resourceClaimTemplateName: cards}]"}.deployment(),
		`{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: cards},
			spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: none.example.com, count: 2}}]}}}}`))
	must(t, mentions(r.await("fails run/quota").Report, "no room for the devices of Deployment web"))
}
