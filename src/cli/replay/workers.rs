//! Reads and judges transcripts on all cores, in bounded memory.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::num::NonZero;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;

use tagout::agent::transcript::RecordedCall;

use super::discover::Transcript;
use super::judge::{CallJudge, ReplayOutcome};
use super::reader::{Batch, TranscriptReader};
use super::report::Report;
use super::{ReplayOptions, progress};

/// The usual stack size of a main thread, for which the nesting limits of the analysis are chosen.
const STACK_BYTES: usize = 8 << 20;
/// The set of seen calls is sharded, so that growing it never doubles its memory.
const SHARD_COUNT: usize = 64;
/// A full shard is cleared. All shards hold 3.6 million calls in 38 MB.
const MAX_SHARD_ENTRIES: usize = 57_344;
const MAX_CACHED_OUTCOMES: usize = 7168;
/// A shorter id, such as `call_0`, is a counter that is unique only in its session.
const MIN_UNIQUE_ID_BYTES: usize = 20;

struct SharedState<'a> {
    options: &'a ReplayOptions,
    readers: Vec<(&'a Transcript, Mutex<TranscriptReader<'a>>)>,
    next_reader_index: AtomicUsize,
    processed_bytes: AtomicU64,
    hasher: RandomState,
    seen_calls: [Mutex<HashSet<u64>>; SHARD_COUNT],
    /// Keyed by the hash of all that a verdict depends on. Agents repeat many commands.
    cached_outcomes: Mutex<HashMap<u64, Arc<ReplayOutcome>>>,
    report: Mutex<Report>,
}

pub fn replay_transcripts(transcripts: &[Transcript], options: &ReplayOptions) -> Report {
    let state = SharedState {
        options,
        readers: transcripts.iter().map(|file| (file, Mutex::new(TranscriptReader::new(file)))).collect(),
        next_reader_index: AtomicUsize::new(0),
        processed_bytes: AtomicU64::new(0),
        hasher: RandomState::new(),
        seen_calls: std::array::from_fn(|_| Mutex::default()),
        cached_outcomes: Mutex::default(),
        report: Mutex::new(Report::new(options.compared_overrides.is_some())),
    };
    thread::scope(|scope| {
        // Nothing is sent: the channel disconnects when the last worker ends.
        let (sender, receiver) = mpsc::channel::<()>();
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get) {
            let (state, sender) = (&state, sender.clone());
            let run_worker = move || {
                state.run_worker();
                drop(sender);
            };
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run_worker).ok();
        }
        drop(sender);
        let total_bytes = transcripts.iter().map(|transcript| transcript.size).sum();
        progress::show_until_disconnected(&receiver, &state.processed_bytes, total_bytes);
    });
    // This does all the work if no thread could be started, and otherwise finds none.
    state.run_worker();
    state.report.into_inner().unwrap_or_else(PoisonError::into_inner)
}

impl SharedState<'_> {
    /// Takes unclaimed transcripts, then joins those that other workers are still reading. A reader is locked only
    /// while it reads a batch, so the calls of one large transcript are also judged in parallel.
    fn run_worker(&self) {
        let mut judge = CallJudge::new(self.options);
        let claim_reader = || self.readers.get(self.next_reader_index.fetch_add(1, Ordering::Relaxed));
        for (transcript, reader) in std::iter::from_fn(claim_reader).chain(&self.readers) {
            for batch in std::iter::from_fn(|| lock_mutex(reader).read_batch()) {
                self.process_batch(transcript, batch, &mut judge);
            }
        }
    }

    fn process_batch(&self, transcript: &Transcript, mut batch: Batch, judge: &mut CallJudge) {
        batch.calls.retain(|call| call.time.is_none() || call.time >= self.options.since);
        let mut judged_calls = Vec::with_capacity(batch.calls.len());
        for call in &batch.calls {
            let content_hash = self.hasher.hash_one((call.agent.name, &call.payload));
            if self.is_duplicate(call, content_hash) {
                batch.skipped.duplicate_calls += 1;
                continue;
            }
            let key = self.hasher.hash_one((content_hash, &call.project_directory));
            judged_calls.push((call, self.get_or_judge(key, || judge.judge_call(call))));
        }
        self.processed_bytes.fetch_add(batch.byte_count, Ordering::Relaxed);
        let mut report = lock_mutex(&self.report);
        judged_calls.iter().for_each(|(call, outcome)| report.add_call(call, outcome));
        report.skipped.add_counts(&batch.skipped);
        match batch.result {
            Some(Ok(())) => report.transcripts += 1,
            Some(Err(error)) => {
                report.add_error(format!("cannot read {}: {error}", transcript.path.display()))
            }
            None => {}
        }
    }

    /// A resumed or forked session repeats the calls of its parent.
    fn is_duplicate(&self, call: &RecordedCall, content_hash: u64) -> bool {
        let Some(id) = &call.id else { return false };
        let key =
            self.hasher.hash_one((id, content_hash, call.time.filter(|_| id.len() < MIN_UNIQUE_ID_BYTES)));
        let mut shard = lock_mutex(&self.seen_calls[key as usize % SHARD_COUNT]);
        if shard.len() >= MAX_SHARD_ENTRIES {
            shard.clear();
        }
        !shard.insert(key)
    }

    fn get_or_judge(&self, key: u64, judge_call: impl FnOnce() -> ReplayOutcome) -> Arc<ReplayOutcome> {
        if let Some(outcome) = lock_mutex(&self.cached_outcomes).get(&key) {
            return outcome.clone();
        }
        let outcome = Arc::new(judge_call());
        let mut cache = lock_mutex(&self.cached_outcomes);
        if cache.len() >= MAX_CACHED_OUTCOMES {
            cache.clear();
        }
        cache.insert(key, outcome.clone());
        outcome
    }
}

fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
