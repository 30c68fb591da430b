//! Takes the snapshot of a call, and describes the result.

use tagout::host::Host;
use tagout::model::snapshot_plan::format_snapshot_note;
use tagout::store::audit::JudgedCall;
use tagout::store::snapshot::{self, CaptureReport};
use tagout::util::printable::escape_control_characters;
use tagout::util::text::format_count;

#[derive(Default)]
pub struct SnapshotMessages {
    /// The sentence for the reason of an ask.
    pub note: Option<String>,
    /// Tells the user that files were not saved, whatever the decision.
    pub notice: Option<String>,
}

/// Saves the files that the call would overwrite or remove. A failure changes no verdict.
#[inline(never)]
pub fn take_snapshot(host: &dyn Host, record: &JudgedCall) -> SnapshotMessages {
    let plan = &record.verdict.snapshot_plan;
    let CaptureReport { file_count, error } = match plan.file_count {
        0 => CaptureReport::default(),
        _ => snapshot::capture_files(host, &record.config.undo, record),
    };
    let cause = match error {
        Some(error) => {
            Some(format!("{}. See `tagout doctor`.", escape_control_characters(&error.to_string())))
        }
        None => plan.is_incomplete.then(|| "the rest is over the limits of a snapshot.".to_owned()),
    };
    let format_notice = |cause| {
        let saved = format_count(file_count, "file");
        format!("tagout: `tagout undo` cannot restore all that this call may change ({saved} saved): {cause}")
    };
    SnapshotMessages {
        note: format_snapshot_note(file_count, cause.is_some()),
        notice: cause.map(format_notice),
    }
}
