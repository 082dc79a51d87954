// The values that events hold. They are part of the stored format too.

export * from './approvals.ts';
export * from './basics.ts';
export * from './calls.ts';
export * from './model.ts';
export * from './requests.ts';
export * from './steps.ts';
