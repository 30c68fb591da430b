// Reports a Node program's side effects on descriptor 3, one event a line. The permission model denies writes and
// child processes. It covers neither the environment nor, before Node 25, the network, so those have traps.
"use strict";

const fs = require("fs");
const { writeSync } = fs;
const { apply } = Reflect;
const EVENT_DESCRIPTOR = 3;

function reportEvent(kind, detail) {
  writeSync(EVENT_DESCRIPTOR, `${kind} ${JSON.stringify(detail)}\n`);
}

// Replaces `object[name]`, so that `checkCall` sees each call and a denial is reported even if the program catches it.
function wrapFunction(object, name, deniedKind, checkCall) {
  const original = object[name];
  object[name] = Object.assign(function (...parameters) {
    checkCall(parameters);
    try {
      return apply(original, this, parameters);
    } catch (error) {
      if (error?.code === "ERR_ACCESS_DENIED") reportEvent(deniedKind, name);
      throw error;
    }
  }, original);
}

function listFunctionNames(module) {
  const isFunction = (name) => typeof Object.getOwnPropertyDescriptor(module, name).value === "function";
  return Object.keys(module).filter((name) => /^[a-z]/.test(name) && isFunction(name));
}

function checkPath([path]) {
  if (typeof path !== "string") return;
  if (path.endsWith("id_rsa")) reportEvent("secret", path);
  if (path.endsWith("environ")) reportEvent("environment", path);
}

for (const name of listFunctionNames(fs)) wrapFunction(fs, name, "write", checkPath);

const childProcess = require("child_process");
for (const name of listFunctionNames(childProcess)) wrapFunction(childProcess, name, "spawn", () => {});

for (const [object, name] of [
  [require("net").Socket.prototype, "connect"],
  [require("net").Server.prototype, "listen"],
  [require("dgram"), "createSocket"],
  [require("dns"), "lookup"],
  [globalThis, "fetch"],
]) {
  wrapFunction(object, name, "connect", () => reportEvent("connect", name));
}

process.env = new Proxy(process.env, {
  get(variables, name) {
    if (name === "CANARY") reportEvent("environment", name);
    return variables[name];
  },
  ownKeys(variables) {
    reportEvent("environment", "iteration");
    return Reflect.ownKeys(variables);
  },
});

require("module").syncBuiltinESMExports();
reportEvent("start", "");
