import config from '../../jest.config.js';

export default {
  ...config,
  rootDir: '../..',
  testMatch: ['<rootDir>/test/package/*.test.ts'],
  testPathIgnorePatterns: [],
  // An install from git fetches the development dependencies, and builds.
  testTimeout: 600_000,
};
