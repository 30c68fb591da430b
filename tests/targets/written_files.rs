//! Client config files that an earlier command of the call replaces.

use tagout::model::target::TargetClass::{Guarded, Local, Unresolved, Verified};

use crate::files::assert_target_classes;

#[test]
fn a_written_config_guards_but_never_verifies() {
    assert_target_classes(
        &[],
        &[
            ("cp ~/.kube/eu.yaml ~/.kube/config && kubectl get pods", Guarded),
            ("cat ../.kube/eu.yaml > ../.kube/config; kubectl get pods", Guarded),
            ("ln -sf ~/.kube/eu.yaml ~/.kube/config && kubectl get pods", Guarded),
            ("rm ~/.kube/config; ln -s eu.yaml ~/.kube/config && kubectl get pods", Guarded),
            ("./generate; cp generated.yaml ~/.kube/config && kubectl get pods", Unresolved),
            ("kubectl get pods > /tmp/pods; mv ~/.kube/eu.yaml ~/.kube/config; kubectl get pods", Guarded),
            ("cp ~/.kube/eu.yaml ~/.kube/config && kubectl --context eu-main get pods", Guarded),
            ("echo 'Host other' >> ~/.ssh/config; ssh prod uptime", Guarded),
            ("cp .env.production .env && npx prisma migrate deploy", Guarded),
            ("ssh devbox cat k3s.yaml > ~/.kube/config; kubectl get pods", Unresolved),
        ],
    );
}

#[test]
fn other_writes_change_no_target() {
    assert_target_classes(
        &[],
        &[
            ("kubectl get pods; cp ~/.kube/eu.yaml ~/.kube/config", Local),
            ("mkdir -p ~/.kube; touch ~/.kube/notes; kubectl --context eu-main get pods", Verified),
            ("touch ~/.ssh/notes; ssh prod uptime > /tmp/uptime", Verified),
            (
                "ssh prod true > /tmp/out; echo 'Host other' >> ~/.ssh/config; kubectl --context eu-main get pods",
                Verified,
            ),
        ],
    );
}
