//! Helm's dependencies: what a chart declares in Chart.yaml and pins in Chart.lock, and how those
//! two files follow the subcharts that are vendored.

mod declared;
mod digest;
mod edit;
mod ownership;

pub(crate) use self::declared::{
    CHARTS, ChartInfo, Dependency, HELM_FILES, Identity, Repository, parent_of,
};
pub(crate) use self::edit::{DeclarationChange, HelmLockEdit, edit_declarations, edit_helm_lock};
pub(crate) use self::ownership::{VendoredSubchart, certain_owner, mismatch, owner};

#[cfg(test)]
mod tests;
