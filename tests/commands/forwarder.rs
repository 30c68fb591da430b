//! Forwards another loopback port to an approval page, as `ssh -L` does.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::{io, thread};

pub struct Forwarder {
    /// The page's link, with the forwarder's port.
    pub link: String,
    /// The clients' connections, or `None` during an outage.
    connections: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Forwarder {
    pub fn start(link: &str) -> Self {
        let authority = link.split('/').nth(2).unwrap().to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let link = link.replace(&authority, &listener.local_addr().unwrap().to_string());
        let connections = Arc::new(Mutex::new(Some(Vec::new())));
        let weak_connections = Arc::downgrade(&connections);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(connections) = weak_connections.upgrade() else { return };
                if let Some(connections) = connections.lock().unwrap().as_mut()
                    && let Ok(server) = TcpStream::connect(&authority)
                {
                    spawn_copy(&client, &server);
                    spawn_copy(&server, &client);
                    connections.push(client);
                }
            }
        });
        Self { link, connections }
    }

    /// Closes the open connections. While `is_connected` is false, new ones are closed too.
    pub fn set_connected(&self, is_connected: bool) {
        let previous = std::mem::replace(&mut *self.connections.lock().unwrap(), is_connected.then(Vec::new));
        for connection in previous.into_iter().flatten() {
            connection.shutdown(Shutdown::Both).ok();
        }
    }
}

fn spawn_copy(source: &TcpStream, destination: &TcpStream) {
    let [mut source, mut destination] = [source, destination].map(|stream| stream.try_clone().unwrap());
    thread::spawn(move || {
        io::copy(&mut source, &mut destination).ok();
        destination.shutdown(Shutdown::Write).ok();
    });
}
