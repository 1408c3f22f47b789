// Package e2e holds only tests. They run the berth program as a user would, against its own server and the sandbox.
package e2e
