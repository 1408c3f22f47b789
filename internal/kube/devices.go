package kube

import (
	"context"

	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// ListDevices reads what dynamic resource allocation offers, and the claims of all namespaces. A cluster without it has none.
func ListDevices(ctx context.Context, config *rest.Config) ([]resourcev1.DeviceClass, []resourcev1.ResourceSlice, []resourcev1.ResourceClaim, error) {
	client, err := NewClients(config)
	if err != nil {
		return nil, nil, nil, err
	}
	classes, err := client.ResourceV1().DeviceClasses().List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) || err == nil && len(classes.Items) == 0 {
		return nil, nil, nil, nil
	}
	if err != nil {
		return nil, nil, nil, err
	}
	slices, err := client.ResourceV1().ResourceSlices().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, nil, nil, err
	}
	claims, err := client.ResourceV1().ResourceClaims("").List(ctx, metav1.ListOptions{})
	return classes.Items, slices.Items, claims.Items, err
}
